"""usage: topology.py CPU:INTERFACE...

Prints hwloc's XML for a host with one package for each argument, which has that CPU and that card.
"""

import sys


def cpu_sets(mask: int) -> str:
    words = [mask >> shift & 0xFFFFFFFF for shift in range(0, mask.bit_length(), 32)]
    cpus = ",".join(f"0x{word:08x}" for word in reversed(words))
    return f'cpuset="{cpus}" complete_cpuset="{cpus}" nodeset="0x1" complete_nodeset="0x1"'


cards = [(int(cpu), name) for cpu, name in (word.split(":") for word in sys.argv[1:])]
everything = cpu_sets(sum(1 << cpu for cpu, _ in cards))
print('<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">')
print(f'<object type="Machine" os_index="0" {everything}>')
print(f'<object type="NUMANode" os_index="0" {everything}/>')
for cpu, name in cards:
    print(f'<object type="Package" os_index="{cpu}" {cpu_sets(1 << cpu)}>')
    print(f'<object type="PU" os_index="{cpu}" {cpu_sets(1 << cpu)}/>')
    print(f'<object type="OSDev" name="{name}" osdev_type="2"/>\n</object>')
print("</object>\n</topology>")
