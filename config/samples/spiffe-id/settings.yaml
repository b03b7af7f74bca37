# yaml-language-server: $schema=../../../policies/schemas/settings.json
custom:
  trustDomain: example.com
