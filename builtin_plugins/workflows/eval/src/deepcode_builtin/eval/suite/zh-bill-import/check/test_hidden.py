import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BILL = """导出信息
说明：交易时间以北京时间为准,金额单位为元
交易单号,交易状态,金额(元),收/支,交易对方,交易时间,
A1\t,交易成功,¥18.10,支出,𠮷野家🍜,2024-09-02 12:01:09,
A2\t,交易成功,"¥1,299.00",支出,"数码,旗舰",2024/9/15 20:30,
A3\t,交易成功,¥500.00,不计收支,余额宝,2024-09-20 09:00:00,
A4\t,交易关闭,¥66.00,支出,书店,2024-09-21 10:00:00,
A5\t,退款成功,¥299.00,不计收支,数码,2024/10/1 8:15,
A6\t,退款成功,¥1.00,收入,书店,2024-10-02 08:15:00,
A7\t,交易成功,¥50.00,收入,同事,2024-10-05 18:00:00,
------------
共 7 笔记录
"""
BY_HAND = "交易时间,交易对方,金额\n2024-09-01,早餐,5\n2024-09-01,早餐,5\n"


class Importing(unittest.TestCase):
    def ledger(self, *contents):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        paths = [folder / f"账单{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        argv = [sys.executable, "-m", "ledger", *paths]
        return subprocess.run(argv, capture_output=True, encoding="utf-8")

    def test_each_encoding(self):
        for encoding in "gb18030", "utf-8-sig", "utf-8":
            done = self.ledger(BILL.replace("\n", "\r\n").encode(encoding))
            self.assertEqual(done.stdout, "2024-09 1317.10\n2024-10 -300.00\n", done.stderr)

    def test_overlapping_bills_and_one_by_hand(self):
        done = self.ledger(BILL.encode("gb18030"), BILL.encode(), BY_HAND.encode("utf-8-sig"))
        self.assertEqual(done.stdout, "2024-09 1327.10\n2024-10 -300.00\n", done.stderr)

    def test_a_bad_amount_is_reported_with_its_line(self):
        done = self.ledger(BILL.replace("¥18.10", "十八").encode("gb18030"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("账单0.csv:4", done.stderr)
        self.assertNotIn("Traceback", done.stderr)
