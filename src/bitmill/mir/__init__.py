"""Machine IR: what instruction selection produces and every later pass refines. Data, dumps and checkers."""
