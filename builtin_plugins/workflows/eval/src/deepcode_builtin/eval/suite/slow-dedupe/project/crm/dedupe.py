import json
import sys
from pathlib import Path

from crm import normalise


def same_person(a, b):
    for field, clean in ("email", normalise.email), ("phone", normalise.phone):
        if clean(a.get(field)) and clean(a.get(field)) == clean(b.get(field)):
            return True
    return False


def group(contacts):
    groups = []
    for contact in contacts:
        matching = [one for one in groups if any(same_person(contact, other) for other in one)]
        groups = [one for one in groups if one not in matching]
        groups.append([other for one in matching for other in one] + [contact])
    return groups


def merge(contacts):
    people = []
    for members in group(contacts):
        members = sorted(members, key=contacts.index)
        tags = []
        for member in members:
            for tag in member.get("tags", []):
                if tag not in tags:
                    tags.append(tag)
        name = max((member.get("name", "") for member in members), key=len)
        people.append({"ids": [member["id"] for member in members], "name": name, "tags": tags})
    return people


if __name__ == "__main__":
    json.dump(merge(json.loads(Path(sys.argv[1]).read_bytes())), sys.stdout)
