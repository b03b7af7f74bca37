# yaml-language-server: $schema=../../../policies/schemas/settings.json
exceptions:
  - name: onboarding
    reason: a new colleague has no credential to ask with
    match:
      requester: {users: ["system:serviceaccount:onboarding:portal"]}
      commonName: "{person}@example.com"
      organizations: []
    waive: [own-name]
