#include "link/ofi/provider.h"

#include "base/memory.h"
#include "base/text.h"
#include "link/ofi/environment.h"
#include "link/ofi/wire.h"
#include "os/settings.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <rdma/fi_errno.h>
#include <strings.h>

/* The oldest API that has all we use. Later libraries, 2.x included, still honour it. */
#define API_VERSION FI_VERSION(1, 9)

static struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
} library;

static enum error library_load(void)
{
    fabric_prepare_environment();
    void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle || !(*(void **)&library.getinfo = dlsym(handle, "fi_getinfo")) ||
        !(*(void **)&library.dupinfo = dlsym(handle, "fi_dupinfo")) ||
        !(*(void **)&library.freeinfo = dlsym(handle, "fi_freeinfo")) ||
        !(*(void **)&library.fabric = dlsym(handle, "fi_fabric")) ||
        !(*(void **)&library.strerror = dlsym(handle, "fi_strerror")))
        return error_set(ERR_OTHER,
                         "a job that spans hosts needs libfabric: %s; install it (libfabric1 on "
                         "Debian), or add its folder to LD_LIBRARY_PATH",
                         dlerror());
    return OK;
}

static struct fi_info *hints_create(void)
{
    struct fi_info *hints = library.dupinfo(NULL);
    if (!hints)
        fatal("out of memory while starting libfabric");
    hints->caps = FI_MSG | FI_TAGGED | FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->max_msg_size = WIRE_FRAME_BYTES;
    /* Later frames must not take every posted buffer while an earlier one still needs its own. */
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    return hints;
}

/* Whether `name` is `core`, alone or under a utility provider as in "tcp;ofi_rxm". */
static bool has_core(const char *name, const char *core)
{
    size_t length = strlen(core);
    return strncasecmp(name, core, length) == 0 && (name[length] == '\0' || name[length] == ';');
}

bool provider_is_tcp(const char *name)
{
    return has_core(name, "tcp") || has_core(name, "net");
}

int provider_merit(const char *name)
{
    /* Local to a host, deprecated, or for debugging. */
    static const char *const unfit[] = {"shm", "sm2", "lnx", "sockets", "udp"};
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (has_core(name, unfit[i]))
            return 0;

    /* rxm over TCP costs a fifth more time than the plain provider, and 70 MB or more. */
    if (provider_is_tcp(name))
        return strchr(name, ';') ? 1 : 2;
    /* The rest drive network hardware, but PSM3 also offers itself on any Ethernet card. */
    return has_core(name, "psm3") || strstr(name, "ofi_rxd") ? 1 : 3;
}

/* How likely it is that other hosts can reach this offer's address. */
static int interface_merit(const struct fi_info *offer)
{
    const char *name = offer->domain_attr->name;
    if (strcmp(name, "lo") == 0)
        return 0;
    if (strncmp(name, "docker", 6) == 0 || strncmp(name, "virbr", 5) == 0 ||
        strncmp(name, "br-", 3) == 0)
        return 1;
    if (offer->addr_format != FI_SOCKADDR_IN6 || !offer->src_addr)
        return 4;
    const struct sockaddr_in6 *address = offer->src_addr;
    return IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr) ? 2 : 3;
}

bool offer_reaches_hosts(const struct fi_info *offer)
{
    return interface_merit(offer) >= 3;
}

const char *offer_adapter(const struct fi_info *offer)
{
    const struct fi_device_attr *device = offer->nic ? offer->nic->device_attr : NULL;
    return device && device->name ? device->name : offer->domain_attr->name;
}

static bool has_interface(const struct fi_info *offer, const char *name)
{
    return strcmp(offer->domain_attr->name, name) == 0 || strcmp(offer_adapter(offer), name) == 0;
}

/* Negative if the offer is not to be used. */
static int offer_merit(const struct fi_info *offer)
{
    const char *name = offer->fabric_attr->prov_name;
    int merit = provider_merit(name);
    if (settings.fabric_provider ? !has_core(name, settings.fabric_provider) : merit <= 0)
        return -1;
    if (settings.fabric_interface && !has_interface(offer, settings.fabric_interface))
        return -1;
    return 8 * interface_merit(offer) + merit;
}

static enum error refuse_offers(const struct fi_info *offers)
{
    struct text text = {0};
    text_add(&text, "libfabric has no usable provider");
    if (settings.fabric_provider)
        text_add(&text, " named \"%.40s\" (WEIR_FABRIC_PROVIDER)", settings.fabric_provider);
    if (settings.fabric_interface)
        text_add(&text, " on \"%.40s\" (WEIR_FABRIC_INTERFACE)", settings.fabric_interface);
    text_add(&text, offers ? "; it offers" : "; check that a network is up, and FI_PROVIDER");
    for (const struct fi_info *offer = offers; offer; offer = offer->next) {
        struct text item = {0};
        text_add(&item, " %s on %s,", offer->fabric_attr->prov_name, offer->domain_attr->name);
        if (!strstr(text.chars, item.chars))
            text_add(&text, "%s", item.chars);
        free(item.chars);
    }
    if (offers)
        text.chars[text.length - 1] = '\0';
    text_make_printable(text.chars);
    enum error error = error_set(ERR_OTHER, "%s", text.chars);
    free(text.chars);
    return error;
}

/* Among equals the order stays: libfabric lists faster interfaces first. */
static void offer_insert(struct fi_info **list, const struct fi_info *offer)
{
    while (*list && offer_merit(*list) >= offer_merit(offer))
        list = &(*list)->next;
    struct fi_info *copy = library.dupinfo(offer);
    if (!copy)
        fatal("out of memory while starting libfabric");
    copy->next = *list;
    *list = copy;
}

#define RMA_CAPS (FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

/* Elsewhere RMA is, or may be, emulated by the target's own calls, and so gains nothing. */
static bool wants_rma(const char *provider)
{
    if (settings.fabric_rma != RMA_AUTOMATIC)
        return settings.fabric_rma == RMA_ALWAYS;
    return has_core(provider, "verbs") || has_core(provider, "cxi");
}

/* Some providers grant it unasked. */
bool offer_uses_rma(const struct fi_info *offer)
{
    return wants_rma(offer->fabric_attr->prov_name) && (offer->caps & RMA_CAPS) == RMA_CAPS;
}

static bool offers_are_twins(const struct fi_info *a, const struct fi_info *b)
{
    return strcmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name) == 0 &&
           strcmp(a->domain_attr->name, b->domain_attr->name) == 0 &&
           a->addr_format == b->addr_format && a->src_addrlen == b->src_addrlen &&
           (!a->src_addr || !b->src_addr || memcmp(a->src_addr, b->src_addr, a->src_addrlen) == 0);
}

/* The same offer on better terms, if its provider has any; else NULL. */
static struct fi_info *offer_improve(const struct fi_info *offer)
{
    const char *provider = offer->fabric_attr->prov_name;
    /* efa caches registrations only for those who leave them to it (fi_efa(7)). */
    bool registers_by_itself = has_core(provider, "efa");
    if (!wants_rma(provider) && !registers_by_itself)
        return NULL;
    struct fi_info *hints = hints_create(), *all = NULL;
    hints->fabric_attr->prov_name = string_duplicate(provider);
    if (wants_rma(provider))
        hints->caps |= RMA_CAPS | FI_SEND | FI_RECV;
    if (registers_by_itself)
        hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    if (library.getinfo(API_VERSION, NULL, NULL, 0, hints, &all) != 0)
        all = NULL;
    library.freeinfo(hints);

    const struct fi_info *twin = all;
    while (twin && !offers_are_twins(twin, offer))
        twin = twin->next;
    struct fi_info *copy = twin ? library.dupinfo(twin) : NULL;
    provider_free(all);
    return copy;
}

enum error provider_list_offers(struct fi_info **offers)
{
    enum error error = library_load();
    if (error)
        return error;

    struct fi_info *hints = hints_create(), *all = NULL;
    if (library.getinfo(API_VERSION, NULL, NULL, 0, hints, &all) != 0)
        all = NULL;
    library.freeinfo(hints);

    *offers = NULL;
    for (const struct fi_info *offer = all; offer; offer = offer->next)
        if (offer_merit(offer) >= 0)
            offer_insert(offers, offer);
    error = *offers ? OK : refuse_offers(all);
    provider_free(all);
    return error;
}

int provider_open(const struct fi_info *offer, struct fi_info **info, struct fid_fabric **fabric)
{
    *info = offer_improve(offer);
    if (!*info)
        *info = library.dupinfo(offer);
    return *info ? library.fabric((*info)->fabric_attr, fabric, NULL) : -FI_ENOMEM;
}

void provider_free(struct fi_info *info)
{
    if (info)
        library.freeinfo(info);
}

const char *provider_error_text(int number)
{
    return library.strerror(abs(number));
}
