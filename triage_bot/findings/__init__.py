"""What the stages find, as data. Only render/sentences puts a finding into words."""
