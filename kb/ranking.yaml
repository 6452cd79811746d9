- ranking: default
  floor: 50       # below this the answer is `unknown`
  default: 80     # for a signature or rule that states no weight
  ceiling: 98
  symptom: 20     # how far a symptom falls below the cause that explains it
  close: 6        # two causes nearer than this are rivals ...
  contested: 75   # ... and neither is trusted beyond this
  sure: 80        # from here a rule overrules an automatically resolved case, and no similar cases are looked for
  kb: 95          # the confidence of a resolved case's answer
  llm: 50         # and of an LLM's
