"""Reads what a control's label means, in the web's main languages."""
