"""The certificate format, and the checker that an auditor runs."""
