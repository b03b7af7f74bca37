# yaml-language-server: $schema=../../../policies/schemas/settings.json
custom:
  # By group, in lower case. A domain covers itself and every name under it.
  teamDomains:
    system:serviceaccounts:shop: [shop.example.com]
    payments: [pay.example.com, billing.example.com]
