#include "link/ofi/adapter.h"

#include "job/job.h"
#include "link/ofi/provider.h"
#include "os/hardware.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

enum { ADAPTER_LIMIT = 64 };

static in_addr_t ipv4_number(const void *address)
{
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static bool shares_subnet(in_addr_t one, in_addr_t other)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return false;
    bool shares = false;
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET && ipv4_number(at->ifa_addr) == one)
            shares = ((one ^ other) & ipv4_number(at->ifa_netmask)) == 0;
    freeifaddrs(interfaces);
    return shares;
}

static bool shares_network(const struct fi_info *one, const struct fi_info *other)
{
    if (strcmp(one->fabric_attr->prov_name, other->fabric_attr->prov_name) != 0 ||
        strcmp(one->fabric_attr->name, other->fabric_attr->name) != 0 ||
        one->addr_format != other->addr_format || !offer_reaches_hosts(other))
        return false;
    /* verbs names a fabric by a prefix that separate networks usually leave at its default, so only
     * their IP subnets tell them apart. */
    if (one->addr_format == FI_SOCKADDR_IN)
        return one->src_addr && other->src_addr &&
               shares_subnet(ipv4_number(one->src_addr), ipv4_number(other->src_addr));
    return one->addr_format != FI_SOCKADDR && one->addr_format != FI_SOCKADDR_IN6 &&
           one->addr_format != FI_SOCKADDR_IB;
}

static int near_processor_count(const struct fi_info *offer)
{
    const struct fi_bus_attr *bus = offer->nic ? offer->nic->bus_attr : NULL;
    if (!bus || bus->bus_type != FI_BUS_PCI)
        return hardware_processors_near(offer_adapter(offer));
    const struct fi_pci_attr *pci = &bus->attr.pci;
    char address[24];
    (void)snprintf(address, sizeof address, HARDWARE_PCI_FORMAT, pci->domain_id, pci->bus_id,
                   pci->device_id, pci->function_id);
    return hardware_processors_near(address);
}

/* One offer for each adapter. Returns how many. */
static int alternatives_list(const struct fi_info *first, const struct fi_info **offers)
{
    int count = 0;
    offers[count++] = first;
    for (const struct fi_info *offer = first->next; offer && count < ADAPTER_LIMIT;
         offer = offer->next) {
        bool is_new = true;
        for (int i = 0; i < count; i++)
            is_new &= strcmp(offer_adapter(offers[i]), offer_adapter(offer)) != 0;
        if (is_new && shares_network(first, offer))
            offers[count++] = offer;
    }
    return count;
}

const struct fi_info *adapter_choose(const struct fi_info *first)
{
    const struct fi_info *offers[ADAPTER_LIMIT];
    int count = alternatives_list(first, offers);
    if (count == 1)
        return first; /* without the cost of reading the host's topology */

    int nearest_count = 0, most = 0;
    for (int i = 0; i < count; i++) {
        int processor_count = near_processor_count(offers[i]);
        if (processor_count > most) {
            most = processor_count;
            nearest_count = 0;
        }
        if (processor_count == most)
            offers[nearest_count++] = offers[i];
    }
    return nearest_count > 0 ? offers[job.host_rank % nearest_count] : first;
}
