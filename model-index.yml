# What `mim search` lists. No weights ship.
Collections:
  - Name: Poly-PC
    Paper:
      Title: "Poly-PC: A Polyhedral Network for Multiple Point Cloud Tasks at Once"
Models:
  - {Name: polypc_demo, In Collection: Poly-PC, Config: configs/polypc_demo.py}
  - {Name: polypc_tiny, In Collection: Poly-PC, Config: configs/polypc_tiny.py}
  - {Name: polypc_tiny_plus, In Collection: Poly-PC, Config: configs/polypc_tiny_plus.py}
  - {Name: polypc_base, In Collection: Poly-PC, Config: configs/polypc_base.py}
  - {Name: polypc_base_plus, In Collection: Poly-PC, Config: configs/polypc_base_plus.py}
  - {Name: polypc_large, In Collection: Poly-PC, Config: configs/polypc_large.py}
