# yaml-language-server: $schema=../../../policies/schemas/settings.json
exceptions:
  - name: on-call
    reason: an incident does not wait for the window
    match:
      approver: {groups: [on-call]}
    waive: [change-window]
custom:
  changeWindow:
    timeZone: Europe/Berlin
    days: [Monday, Tuesday, Wednesday, Thursday]
    fromHour: 9
    untilHour: 17
