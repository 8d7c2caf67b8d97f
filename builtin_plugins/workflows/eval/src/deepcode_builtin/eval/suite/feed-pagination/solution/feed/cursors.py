import base64


def after(event):
    return base64.urlsafe_b64encode(f"{event['created']}:{event['id']}".encode()).decode()


def position(cursor):
    created, number = base64.urlsafe_b64decode(cursor).split(b":")
    return int(created), int(number)
