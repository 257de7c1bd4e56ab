#include "link/ofi/selection.h"

#include "base/text.h"
#include "job/job.h"
#include "link/ofi/adapter.h"
#include "link/ofi/ballot.h"
#include "link/ofi/choice.h"
#include "link/ofi/provider.h"
#include "os/settings.h"
#include "os/signals.h"

#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMPLAINT_KEY "fabric_complaint"

struct selection {
    struct endpoint *endpoint;
    struct fi_info *offers;
    struct ballot ballot;
    char complaint[512]; /* this rank's first */
};

static struct fabric_choice choice;
static atomic_bool is_noted; /* a session's start may run in a thread, beside the program */

const struct fabric_choice *fabric_choice(void)
{
    static const struct fabric_choice none;
    return atomic_load(&is_noted) ? &choice : &none;
}

static void choice_note(const struct fi_info *info)
{
    (void)snprintf(choice.provider, sizeof choice.provider, "%s", info->fabric_attr->prov_name);
    (void)snprintf(choice.adapter, sizeof choice.adapter, "%s", offer_adapter(info));
    text_make_printable(choice.adapter);
    atomic_store(&is_noted, true);
}

static void complain(struct selection *self, const char *text)
{
    if (self->complaint[0])
        return;
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    (void)snprintf(self->complaint, sizeof self->complaint, "rank %d on %s %.400s", job.rank, host,
                   text);
    text_make_printable(self->complaint);
    job_put(COMPLAINT_KEY, self->complaint, sizeof self->complaint);
}

static bool has_first_provider(const struct selection *self, const struct fi_info *offer)
{
    return ballot_is_first(&self->ballot, offer->fabric_attr->prov_name);
}

/* Tries the nearest adapter, then the provider's others, and complains of the first failure. */
static bool first_provider_open(struct selection *self)
{
    const struct fi_info *first = self->offers;
    while (!has_first_provider(self, first))
        first = first->next;
    const struct fi_info *nearest = adapter_choose(first);
    if (endpoint_open(self->endpoint, nearest) == OK)
        return true;

    char failure[sizeof self->complaint];
    (void)snprintf(failure, sizeof failure, "%s", error_text());
    for (const struct fi_info *offer = first; offer; offer = offer->next)
        if (offer != nearest && has_first_provider(self, offer) && offer_reaches_hosts(offer) &&
            endpoint_open(self->endpoint, offer) == OK)
            return true;
    complain(self, failure);
    return false;
}

/* Leaves the first provider of the ballot open, dropping those that fail. */
static enum error best_provider_open(struct selection *self)
{
    if (self->endpoint->info && !has_first_provider(self, self->endpoint->info))
        endpoint_close(self->endpoint);
    while (!self->endpoint->info && self->ballot.count > 0 && !first_provider_open(self))
        ballot_drop_first(&self->ballot);
    if (self->endpoint->info)
        return OK;
    return error_set(ERR_OTHER,
                     "no provider of libfabric starts on every host%s%s; `fi_info -t FI_EP_RDM` "
                     "lists a host's, and WEIR_FABRIC_PROVIDER and WEIR_FABRIC_INTERFACE choose",
                     self->complaint[0] ? ": " : "", self->complaint);
}

static void complain_of_idle_adapter(struct selection *self)
{
    bool is_chosen = settings.fabric_provider || settings.fabric_interface || getenv("FI_PROVIDER");
    glob_t adapters;
    if (is_chosen || !provider_is_tcp(self->ballot.providers[0]) ||
        glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &adapters) != 0)
        return;
    struct text text = {0};
    text_add(&text,
             "has the RDMA adapter %s, for which libfabric offers no provider; check that its port "
             "is up and has an IP address, and that this libfabric was built for it (fi_info -l)",
             strrchr(adapters.gl_pathv[0], '/') + 1);
    complain(self, text.chars);
    free(text.chars);
    globfree(&adapters);
}

static void complain_of_dropped_provider(struct selection *self)
{
    struct text text = {0};
    text_add(&text, "has %s, which some other rank lacks",
             self->endpoint->info->fabric_attr->prov_name);
    complain(self, text.chars);
    free(text.chars);
}

static void fallback_announce(const char *provider, int complainant)
{
    char complaint[sizeof((struct selection *)NULL)->complaint];
    job_get(complainant, COMPLAINT_KEY, complaint, sizeof complaint);
    complaint[sizeof complaint - 1] = '\0';
    notice("warning: the job falls back to the provider %s%s: %s. WEIR_FABRIC_PROVIDER='%s' "
           "chooses it without this warning",
           provider, provider_is_tcp(provider) ? " (TCP, much slower than RDMA)" : "", complaint,
           provider);
}

/* After the first round all ranks work down one list, so each further round shortens it. */
static enum error ranks_agree(struct selection *self)
{
    int complainant = BALLOT_NOBODY; /* of the earliest round, whose complaint is the cause */
    for (int round = 0;; round++) {
        enum error error = best_provider_open(self);
        if (error)
            return error;
        if (round == 0)
            complain_of_idle_adapter(self);
        self->ballot.is_split = false;
        self->ballot.complainant = self->complaint[0] ? job.rank : BALLOT_NOBODY;
        self->ballot = ballot_count(&self->ballot, round);
        if (complainant == BALLOT_NOBODY)
            complainant = self->ballot.complainant;
        if (!self->ballot.is_split)
            break;
        if (!has_first_provider(self, self->endpoint->info))
            complain_of_dropped_provider(self);
    }
    if (job.rank == 0 && complainant != BALLOT_NOBODY)
        fallback_announce(self->ballot.providers[0], complainant);
    return OK;
}

enum error selection_open(struct endpoint *endpoint)
{
    struct selection self = {.endpoint = endpoint};
    sigset_t mask = signals_block();
    enum error error = provider_list_offers(&self.offers);
    signals_restore(&mask);
    if (error)
        return error;
    for (const struct fi_info *offer = self.offers; offer; offer = offer->next)
        ballot_add(&self.ballot, offer->fabric_attr->prov_name);
    error = ranks_agree(&self);
    if (!error)
        choice_note(endpoint->info);
    provider_free(self.offers);
    return error;
}
