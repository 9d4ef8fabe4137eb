"""Print the usable host range of an IPv4 or IPv6 subnet. Nothing is sent to the network."""

import argparse
import ipaddress
import sys

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cidr")
    cidr = parser.parse_args().cidr
    try:
        network = ipaddress.ip_network(cidr, strict=False)
    except ValueError:
        sys.exit(f"{cidr} is not a valid subnet")
    first, last = network[0], network[-1]
    if network.num_addresses > 2:  # a point-to-point link reserves no address
        first += 1
        if network.version == 4:
            last -= 1
    print(f"{int(last) - int(first) + 1} usable hosts, from {first} to {last}")
