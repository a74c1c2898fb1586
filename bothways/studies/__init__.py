"""Repeated experiments: simulate, fit, and see what each error bar means."""
