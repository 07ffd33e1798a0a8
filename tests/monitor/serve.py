"""`make monitor`: a server under load, the exporter, Prometheus, and Grafana if it is installed."""

import signal
import time
from contextlib import ExitStack, suppress

import shop
import stack

HELD_SECONDS = 200
FREE_SECONDS = 100


def serve(programs: ExitStack) -> None:
    shop.create().close()
    target = stack.free_address(19187)
    prometheus = stack.Prometheus(stack.free_address(19090), target, "15s")
    programs.enter_context(shop.load())
    programs.enter_context(stack.exporter(target, "--sample-interval=1min"))
    programs.enter_context(prometheus.running)
    print(f"Exporter    http://{target}/metrics")
    print(f"Prometheus  {prometheus.url}/alerts")

    address = stack.free_address(13000)
    if grafana := stack.grafana(address, prometheus.url):
        programs.enter_context(grafana)
        print(f"Grafana     http://{address}/d/zheap-overview")
    else:
        print("Grafana     is not installed; if it is, set GF_PATHS_HOME to its folder")
    print("Ctrl-C stops everything.\n")

    while True:
        report = shop.forget_transaction()
        print(f"A transaction stays open for {HELD_SECONDS} s: ZheapUndoFilling will fire")
        time.sleep(HELD_SECONDS)
        report.close()
        print("It has ended, and the undo is discarded")
        time.sleep(FREE_SECONDS)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as started:
        serve(started)
