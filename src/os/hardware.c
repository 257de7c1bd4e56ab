#include "os/hardware.h"

#include "base/error.h"
#include "os/processor.h"

#include <ctype.h>
#include <dlfcn.h>
#include <hwloc.h>
#include <stdio.h>

static struct {
    __typeof__(hwloc_topology_init) *topology_init;
    __typeof__(hwloc_topology_load) *topology_load;
    __typeof__(hwloc_type_sscanf_as_depth) *type_sscanf_as_depth;
    __typeof__(hwloc_get_obj_by_depth) *get_obj_by_depth;
    __typeof__(hwloc_get_cpubind) *get_cpubind;
    __typeof__(hwloc_bitmap_alloc) *bitmap_alloc;
    __typeof__(hwloc_bitmap_free) *bitmap_free;
    __typeof__(hwloc_bitmap_isincluded) *bitmap_isincluded;
    __typeof__(hwloc_bitmap_isset) *bitmap_isset;
    __typeof__(hwloc_topology_set_io_types_filter) *topology_set_io_types_filter;
} hwloc;

#define FIND(library, name) (*(void **)&hwloc.name = dlsym(library, "hwloc_" #name))

static hwloc_topology_t load(bool with_devices)
{
    void *library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
    if (!library || !FIND(library, topology_init) || !FIND(library, topology_load) ||
        !FIND(library, type_sscanf_as_depth) || !FIND(library, get_obj_by_depth) ||
        !FIND(library, get_cpubind) || !FIND(library, bitmap_alloc) ||
        !FIND(library, bitmap_free) || !FIND(library, bitmap_isincluded) ||
        !FIND(library, bitmap_isset) || !FIND(library, topology_set_io_types_filter)) {
        notice("telling cores and caches apart needs hwloc (libhwloc15 on Debian): %s", dlerror());
        return NULL;
    }
    hwloc_topology_t topology;
    if (hwloc.topology_init(&topology) != 0)
        return NULL;
    if (with_devices)
        hwloc.topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return hwloc.topology_load(topology) == 0 ? topology : NULL;
}

int hardware_part(const char *kind)
{
    /* hwloc would read only the first word, and take it as short for a name. */
    for (const char *at = kind; *at; at++)
        if (!isalnum((unsigned char)*at))
            return -1;

    static hwloc_topology_t topology;
    static bool has_tried;
    if (!has_tried)
        topology = load(false);
    has_tried = true;

    int depth;
    if (!topology || hwloc.type_sscanf_as_depth(kind, NULL, topology, &depth) != 0 ||
        depth == HWLOC_TYPE_DEPTH_UNKNOWN || depth == HWLOC_TYPE_DEPTH_MULTIPLE)
        return -1;

    int found = -1;
    hwloc_bitmap_t binding = hwloc.bitmap_alloc();
    if (binding && hwloc.get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0) {
        hwloc_obj_t part = hwloc.get_obj_by_depth(topology, depth, 0);
        for (; part && found < 0; part = part->next_cousin)
            if (part->cpuset && hwloc.bitmap_isincluded(binding, part->cpuset))
                found = (int)part->logical_index;
    }
    hwloc.bitmap_free(binding);
    return found;
}

static hwloc_obj_t device_find(hwloc_topology_t topology, const char *name)
{
    hwloc_obj_t device = hwloc.get_obj_by_depth(topology, HWLOC_TYPE_DEPTH_OS_DEVICE, 0);
    for (; device; device = device->next_cousin)
        if (device->name && strcmp(device->name, name) == 0)
            return device;
    device = hwloc.get_obj_by_depth(topology, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
    for (; device; device = device->next_cousin) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        char address[24];
        (void)snprintf(address, sizeof address, HARDWARE_PCI_FORMAT, pci->domain, pci->bus,
                       pci->dev, pci->func);
        if (strcmp(address, name) == 0)
            return device;
    }
    return NULL;
}

int hardware_processors_near(const char *device)
{
    static hwloc_topology_t topology;
    static bool has_tried;
    if (!has_tried)
        topology = load(true);
    has_tried = true;

    hwloc_obj_t part = topology ? device_find(topology, device) : NULL;
    if (!part)
        return -1;
    while (!part->cpuset)
        part = part->parent;
    uint64_t mask[PROCESSOR_MASK_WORDS];
    processor_read_affinity(mask);
    int count = 0;
    for (unsigned cpu = 0; cpu < 64 * PROCESSOR_MASK_WORDS; cpu++)
        count += (mask[cpu / 64] >> cpu % 64 & 1) && hwloc.bitmap_isset(part->cpuset, cpu);
    return count;
}
