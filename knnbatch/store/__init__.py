"""The workspace on disk: its layout, its one writer, its ledger and its views."""
