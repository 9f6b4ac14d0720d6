"""What a finding is, how a rule makes one, and how several are merged and worded."""
