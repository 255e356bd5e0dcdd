test:
  - run: sh test.sh
