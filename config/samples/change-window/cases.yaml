# yaml-language-server: $schema=../../../policies/schemas/cases.json
cases:
  - &open
    name: a person approves on Monday at nine in Berlin
    now: 2027-06-07T07:00:00Z
    signer: kubernetes.io/kube-apiserver-client
    requester: {username: bob}
    request: {commonName: bob}
    usages: [digital signature, client auth]
    want: {allowed: true}

  - &closed
    <<: *open
    name: the same UTC hour is too early in winter
    now: 2027-01-04T07:00:00Z
    want: {allowed: false, rules: [change-window]}

  - <<: *closed
    name: the window closes as its last hour ends
    now: 2027-06-07T15:00:00Z

  - <<: *closed
    name: it is closed on Friday
    now: &friday 2027-06-11T10:00:00Z

  - <<: *open
    name: whoever is on call approves at any time
    now: *friday
    approver: {username: carol, groups: [on-call]}

  - <<: *open
    name: a controller approves at any time
    now: *friday
    approver: {username: "system:serviceaccount:mesh:approver"}
