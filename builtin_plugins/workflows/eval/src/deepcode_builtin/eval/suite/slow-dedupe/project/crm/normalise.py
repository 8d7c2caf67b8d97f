import re


def email(text):
    name, _, host = (text or "").strip().lower().partition("@")
    return f"{name.partition('+')[0]}@{host}" if name and host else None


def phone(text):
    digits = re.sub(r"\D", "", text or "")
    return digits[-10:] if len(digits) >= 7 else None
