import sys
from collections import Counter

from ledger.reader import read

months = Counter()
for path in sys.argv[1:]:
    for month, amount in read(path):
        months[month] += amount
for month in sorted(months):
    print(f"{month} {months[month]:.2f}")
