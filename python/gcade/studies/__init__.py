"""The work of the commands that go beyond one training, one detection or one evaluation."""
