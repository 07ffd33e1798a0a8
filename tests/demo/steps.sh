# shellcheck shell=bash
# The steps of the demo.

rows=500000

die() {
    echo "demo: $*" >&2
    exit 1
}

heading() {
    printf '\n== %s\n\n' "$1"
}

psql_options=(--no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1)

sql() {
    psql "${psql_options[@]}" "$@"
}

zheapctl() {
    echo "\$ zheapctl $*"
    "$ZHEAPCTL" "$@"
}

# Unlike a plain sleep, a signal ends it.
pause() {
    sleep "$1" &
    wait $!
}

load_twins() {
    # Autovacuum cannot help heap while the snapshot is held, and would only add noise.
    sql <<SQL
CREATE EXTENSION zheap;
CREATE TABLE accounts_heap (id int, branch int, balance float8, active bool)
  USING heap WITH (autovacuum_enabled = off);
CREATE TABLE accounts_zheap (LIKE accounts_heap) USING zheap;
INSERT INTO accounts_heap SELECT id, id % 100, 100, true FROM generate_series(1, $rows) id;
INSERT INTO accounts_zheap TABLE accounts_heap;
ALTER TABLE accounts_heap ADD PRIMARY KEY (id);
ALTER TABLE accounts_zheap ADD PRIMARY KEY (id);
SELECT FROM zheap.discard_undo();
SQL
    loaded_bytes=$(sql -c "SELECT pg_relation_size('accounts_zheap')")
    echo "Columns: id int PRIMARY KEY, branch int, balance float8, active bool"
}

update_twins() {
    sql -c 'UPDATE accounts_heap SET balance = balance + 1' \
        -c 'UPDATE accounts_zheap SET balance = balance + 1'
}

# A second session, which stays open.

hold_snapshot() {
    coproc REPORT { PGAPPNAME=report exec psql "${psql_options[@]}"; }
    snapshot_total=$(ask_snapshot 'BEGIN ISOLATION LEVEL REPEATABLE READ;
        SELECT sum(balance) FROM accounts_zheap')
}

ask_snapshot() {
    local answer
    echo "$1;" >&"${REPORT[1]}"
    read -r answer <&"${REPORT[0]}"
    echo "$answer"
}

release_snapshot() {
    local pid=$REPORT_PID
    printf '%s\n' 'COMMIT;' '\quit' >&"${REPORT[1]}"
    wait "$pid"
}

# Reports

sizes_format='%-16s %10s %10s %11s %10s\n'

sizes_heading() {
    # shellcheck disable=SC2059
    printf "$sizes_format" '' heap zheap zheap/heap undo
}

sizes_line() {
    local line figures
    line=$(sql <<'SQL'
SELECT round(heap / 1048576.0, 1) || 'MB', round(zheap / 1048576.0, 1) || 'MB',
       round(zheap::numeric / heap, 2), round(retained_bytes / 1048576.0, 1) || 'MB'
FROM pg_relation_size('accounts_heap') heap, pg_relation_size('accounts_zheap') zheap,
     zheap.stat_undo
SQL
    )
    IFS='|' read -ra figures <<< "$line"
    # shellcheck disable=SC2059
    printf "$sizes_format" "$1" "${figures[@]}"
}

check_twins() {
    local old_heap old_zheap new_heap new_zheap
    old_heap=$(ask_snapshot 'SELECT sum(balance) FROM accounts_heap')
    old_zheap=$(ask_snapshot 'SELECT sum(balance) FROM accounts_zheap')
    new_heap=$(sql -c 'SELECT sum(balance) FROM accounts_heap')
    new_zheap=$(sql -c 'SELECT sum(balance) FROM accounts_zheap')
    printf '\n%-16s %10s %10s\n' 'sum(balance)' heap zheap
    printf '%-16s %10s %10s\n' 'held snapshot' "$old_heap" "$old_zheap" \
        'new snapshot' "$new_heap" "$new_zheap"

    [[ $old_zheap == "$old_heap" && $new_zheap == "$new_heap" ]] || die "zheap and heap disagree"
    [[ $old_zheap == "$snapshot_total" ]] || die "the held snapshot saw a later change"
    [[ $(sql -c "SELECT pg_relation_size('accounts_zheap')") == "$loaded_bytes" ]] ||
        die "the zheap table grew"
}

retained_bytes() {
    sql -c 'SELECT retained_bytes FROM zheap.stat_undo'
}

watch_discard() {
    local held retained start tenths
    held=$(retained_bytes)
    ((held > 0)) || die "the snapshot held no undo"
    sizes_heading
    sizes_line "snapshot held"
    release_snapshot
    start=${EPOCHREALTIME//[.,]/}
    while true; do
        sleep 0.5
        retained=$(retained_bytes)
        tenths=$(((${EPOCHREALTIME//[.,]/} - start) / 100000))
        sizes_line "$((tenths / 10)).$((tenths % 10))s later"
        ((retained > held / 10)) || break
        ((tenths < 600)) || die "the undo was not discarded within a minute"
    done
}

show_page() {
    sql <<'SQL'
CREATE TABLE orders (id int PRIMARY KEY, item text, quantity int) USING zheap;
INSERT INTO orders VALUES (1, 'tea', 2), (2, 'rye bread', 1), (3, 'figs', 12), (4, NULL, 5);
SELECT FROM zheap.discard_undo();
SQL
    hold_snapshot
    sql -c 'UPDATE orders SET quantity = 3 WHERE id = 1' -c 'DELETE FROM orders WHERE id = 2'
    ask_snapshot 'SELECT FROM orders WHERE id = 4 FOR SHARE;
        UPDATE orders SET quantity = 24 WHERE id = 3 RETURNING id' > /dev/null
    zheapctl inspect page orders 0
    release_snapshot
}
