name: digits
runtime: python
