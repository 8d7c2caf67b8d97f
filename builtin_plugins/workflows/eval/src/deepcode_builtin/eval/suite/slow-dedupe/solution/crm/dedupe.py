import json
import sys
from pathlib import Path

from crm import normalise


def group(contacts):
    """Each group in the order of the input, and the groups by their last member."""
    parents, first = list(range(len(contacts))), {}

    def root(index):
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for index, contact in enumerate(contacts):
        keys = normalise.email(contact.get("email")), normalise.phone(contact.get("phone"))
        for key in filter(None, keys):
            parents[root(first.setdefault(key, index))] = index
    groups = {}
    for index, contact in enumerate(contacts):
        groups.setdefault(root(index), []).append(contact)
    return [groups[last] for last in sorted(groups)]


def merge(contacts):
    return [
        {
            "ids": [member["id"] for member in members],
            "name": max((member.get("name", "") for member in members), key=len),
            "tags": list(dict.fromkeys(tag for one in members for tag in one.get("tags", []))),
        }
        for members in group(contacts)
    ]


if __name__ == "__main__":
    json.dump(merge(json.loads(Path(sys.argv[1]).read_bytes())), sys.stdout)
