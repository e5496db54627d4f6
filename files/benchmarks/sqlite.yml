---
title: SQLite on a new ext4 file system on the test disk
experiment: storage
devices: storage
disk: files
image: storage
packages: [sqlite3, e2fsprogs]
programs: [../programs/kvtest]
# Left in the page cache, the database would be read without the disk.
setup: |
  kvtest init "$LAB_FILES/kv.db" --count "$count" --size 4k --variance 2k
  sync --file-system "$LAB_FILES"
  dd if="$LAB_FILES/kv.db" iflag=nocache count=0 status=none
run: |
  more=()
  if [[ $order == random ]]; then more+=(--random); fi
  if [[ $access == update ]]; then more+=(--update); fi
  exec kvtest run "$LAB_FILES/kv.db" --count "$count" --stats "${more[@]}"
metrics:
  time: {regex: '^Total elapsed time: ([\d.]+)', unit: s, better: lower}
params: {count: 50000}
limit: 30m
cases:
  # Each row is a transaction of its own, and so waits for the disk.
  insert:
    setup: |
      sqlite3 "$LAB_FILES/rows.db" 'CREATE TABLE t (id INTEGER, stamp TEXT, first TEXT, second TEXT)'
      seq "$rows" | sed "s/.*/INSERT INTO t VALUES (&, CURRENT_TIMESTAMP, 'row &', hex(randomblob(8)));/" >rows.sql
    run: |
      start=${EPOCHREALTIME/./}
      sqlite3 -bail "$LAB_FILES/rows.db" <rows.sql
      end=${EPOCHREALTIME/./}
      stored=$(sqlite3 "$LAB_FILES/rows.db" 'SELECT count(*) FROM t')
      if [[ $stored != "$rows" ]]; then echo "$stored of $rows rows were stored" >&2 && exit 1; fi
      echo "$rows rows in $((end - start)) us"
    metrics:
      time: {regex: 'rows in (\d+) us', unit: s, scale: 1e-6, better: lower}
  read: {params: {access: read, order: sequential}}
  read-random: {params: {access: read, order: random}}
  update: {params: {access: update, order: sequential}}
  update-random: {params: {access: update, order: random}}
profiles:
  smoke: {params: {count: 1000, rows: 25}, seconds: 1}
  quick: {cases: [insert, read-random, update-random], params: {rows: 500}, seconds: 5}
  paper: {params: {count: 500000, rows: 2500}, seconds: 60}
