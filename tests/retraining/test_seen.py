import numpy as np
import pyarrow as pa

from brs.tables.digests import text_digests


def plain_digest(data):
    digest, mask = 0, 2**64 - 1
    for byte in data:
        x = ((digest ^ byte) + 0x9E3779B97F4A7C15) & mask
        x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & mask
        x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & mask
        digest = x ^ (x >> 31)
    return digest


def test_digests_are_the_stored_ones():
    words = ["skipped", "", "007", "7", "zoë"]
    expected = np.array([plain_digest(word.encode()) for word in words[1:]], np.uint64)
    np.testing.assert_array_equal(text_digests(pa.array(words)[1:]), expected)
