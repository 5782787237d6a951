# conda env create -f environment.yml   (or: micromamba create -f environment.yml)
name: cdrl
channels: [conda-forge]
dependencies:
  - python=3.11 # PyBullet has no wheels for later Pythons, and Snakemake 9 needs at least this one
  - pytorch-cpu=2.13.0
  - cxx-compiler # for torch.compile
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[test]
