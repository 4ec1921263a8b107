"""Studies built on evaluation: comparing systems, reader studies, and robustness to dose."""
