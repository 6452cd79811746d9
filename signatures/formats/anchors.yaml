# Texts that many signatures contain and few healthy lines do. A bulk scan looks for these first, in place of every
# pattern that contains one. They change its speed, never its result.
- anchors: common
  words: [refus, denied, exceed, unrecogni, not found, no such, exception, corrupt, unsupported, illegal, undefined,
          incompatible, mismatch, too many, already, expired, malformed, unexpected, timed out, out of, insufficient,
          errno, errcode, unavailable, unreach, killed, eagain, invalid, unable, cannot, "can't", could n, couldn,
          unknown, missing, wrong, required, fail, error]
