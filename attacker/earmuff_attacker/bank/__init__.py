"""Makes the bank that `earmuff teach` fits and audits a new head against."""
