rules:
  idiomatic:
    # A rule's folder is named by its id, and each sample is a flat policy directory.
    directory-package-mismatch:
      level: ignore
    # csrgate finds each rule's outputs by its package, and builds no bundle.
    no-defined-entrypoint:
      level: ignore
  imports:
    # The settings are data, which Regal does not load.
    unresolved-import:
      level: error
      except-imports: [data.settings, data.settings.*]
    unresolved-reference:
      level: error
      except-paths: [data.settings, data.settings.**]
