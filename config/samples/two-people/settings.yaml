# yaml-language-server: $schema=../../../policies/schemas/settings.json
signers:
  # Naming the group here also reserves it: nobody gets a second identity in it through a client certificate.
  clusterissuers.cert-manager.io/production:
    approvers: {groups: [release-managers]}
custom:
  twoPeople: {group: release-managers}
