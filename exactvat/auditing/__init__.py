"""Audits: a suite of claims in, and out a bundle of certificates and reports that an outsider can verify."""
