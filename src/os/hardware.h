/* Where in its host this process is bound. hwloc is loaded on first use. */
#ifndef OS_HARDWARE_H
#define OS_HARDWARE_H

/* The number of the one part of `kind` (a name of hwloc's, such as "Core") that holds every CPU
 * this process may run on. -1 if there is no such part or kind, or no hwloc. */
int hardware_part(const char *kind);

/* Domain, bus, device and function. */
#define HARDWARE_PCI_FORMAT "%04x:%02x:%02x.%x"

/* How many of the CPUs that this process may run on are local to a device, which is named as the
 * system does ("mlx5_0", "eth1") or by its PCI address. -1 if that is unknown. */
int hardware_processors_near(const char *device);

#endif
