import csv


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield row["交易时间"][:7], float(row["金额"])
