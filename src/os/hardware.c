#include "os/hardware.h"

#include "base/error.h"

#include <ctype.h>
#include <dlfcn.h>
#include <hwloc.h>

static struct {
    __typeof__(hwloc_topology_init) *topology_init;
    __typeof__(hwloc_topology_load) *topology_load;
    __typeof__(hwloc_type_sscanf_as_depth) *type_sscanf_as_depth;
    __typeof__(hwloc_get_obj_by_depth) *get_obj_by_depth;
    __typeof__(hwloc_get_cpubind) *get_cpubind;
    __typeof__(hwloc_bitmap_alloc) *bitmap_alloc;
    __typeof__(hwloc_bitmap_free) *bitmap_free;
    __typeof__(hwloc_bitmap_isincluded) *bitmap_isincluded;
} hwloc;

#define FIND(library, name) (*(void **)&hwloc.name = dlsym(library, "hwloc_" #name))

static hwloc_topology_t load(void)
{
    void *library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
    if (!library || !FIND(library, topology_init) || !FIND(library, topology_load) ||
        !FIND(library, type_sscanf_as_depth) || !FIND(library, get_obj_by_depth) ||
        !FIND(library, get_cpubind) || !FIND(library, bitmap_alloc) ||
        !FIND(library, bitmap_free) || !FIND(library, bitmap_isincluded)) {
        notice("telling cores and caches apart needs hwloc (libhwloc15 on Debian): %s", dlerror());
        return NULL;
    }
    hwloc_topology_t topology;
    return hwloc.topology_init(&topology) == 0 && hwloc.topology_load(topology) == 0 ? topology
                                                                                     : NULL;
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
        topology = load();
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
