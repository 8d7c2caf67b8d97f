import base64


def after(event):
    return base64.urlsafe_b64encode(str(event["created"]).encode()).decode()


def position(cursor):
    return int(base64.urlsafe_b64decode(cursor))
