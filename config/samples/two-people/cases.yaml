# yaml-language-server: $schema=../../../policies/schemas/cases.json
cases:
  - &two
    name: one release manager asks and another approves
    signer: clusterissuers.cert-manager.io/production
    requester: &bob {username: bob, groups: [release-managers]}
    approver: {username: alice, groups: [release-managers]}
    request: {dnsNames: [shop.example.com]}
    usages: [digital signature, server auth]
    want: {allowed: true}

  - <<: *two
    name: a release manager approves their own request
    approver: *bob
    want: {allowed: false, rules: [two-people]}

  - <<: *two
    name: a release manager asks with a service account's token
    requester: {username: "system:serviceaccount:default:default", groups: ["system:serviceaccounts"]}
    want: {allowed: false, rules: [two-people]}

  - <<: *two
    name: an annotation does not stand in for the second person
    approver: *bob
    annotations: {example.com/approved-by: alice}
    want: {allowed: false, rules: [two-people]}

  - <<: *two
    name: without the setting nobody counts as a person
    settings: {custom: {twoPeople: {group: ""}}}
    want: {allowed: false, rules: [two-people]}

  - name: a release manager asks for a second identity in the group
    signer: kubernetes.io/kube-apiserver-client
    requester: *bob
    request: {commonName: bob-2, organizations: [release-managers]}
    usages: [digital signature, client auth]
    want: {allowed: false, rules: [reserved-identity]}
