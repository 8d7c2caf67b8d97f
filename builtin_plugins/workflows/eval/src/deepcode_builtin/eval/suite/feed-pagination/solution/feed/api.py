from feed import cursors, store


def list_events(db, query):
    """Returns the status and the body. `query` holds the request's parameters, as text."""
    try:
        limit = int(query.get("limit", 20))
    except ValueError:
        return 400, {"error": "bad limit"}
    if not 1 <= limit <= 100:
        return 400, {"error": "bad limit"}
    try:
        position = cursors.position(query["cursor"]) if "cursor" in query else None
    except ValueError:
        return 400, {"error": "bad cursor"}
    events = store.older_than(db, query["account"], position, limit + 1)
    following = cursors.after(events[limit - 1]) if len(events) > limit else None
    return 200, {"events": events[:limit], "next": following}
