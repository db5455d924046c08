"""What a study is: study.toml, its wording, its versions, and what `check` finds in it."""
