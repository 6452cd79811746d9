- ranking: default
  floor: 50       # below this the answer is `unknown`
  default: 80     # for a signature or rule that states no weight
  ceiling: 98
  symptom: 20     # how far a symptom falls below the cause that explains it
  close: 6        # two causes nearer than this are rivals ...
  contested: 75   # ... and neither is trusted beyond this
