# METADATA
# title: People approve client certificates only in the change window
# description: >-
#   Denies a person's approval outside the days and hours of `custom.changeWindow`. Controllers, and the signers of
#   nodes, are left alone: their certificates expire at any hour.
# custom:
#   signers: [kubernetes.io/kube-apiserver-client]
package csrgate.rules.change_window

deny contains "the change window is closed (custom.changeWindow)" if {
	not startswith(input.approver.username, "system:")
	not _open
}

_open if {
	window := data.settings.custom.changeWindow
	time.weekday([input.now, window.timeZone]) in window.days
	[hour, _, _] := time.clock([input.now, window.timeZone])
	hour >= window.fromHour
	hour < window.untilHour
}
