/* src/os/lock.h: one thread at a time holds the lock, it sees what the last holder wrote, and
 * nobody is stuck.
 *
 * Two threads take it any number of times, up to two levels deep, and may be given the bias at any
 * turn. A third only ever tries, as that of src/msg/background.c does, and is never given it. */

#define NOBODY 2
#define IS_PROGRAMS (me < 2)

#define BIAS 0
#define LATEST 1
#define DATA 2
#ifdef BROKEN_SHARED_DEPTH
#define DEPTH(thread) 3
#else
#define DEPTH(thread) (3 + (thread))
#endif
#define WORDS 5
#include "memory.pml"

#define DEPTH_OF(cpu, thread) ((thread) == NOBODY -> 0 : LOAD(cpu, DEPTH(thread)))
#define BIASED_DEPTH (LOAD(me, LATEST) == me -> DEPTH_OF(me, me) : 0)

/* Taking and giving it are locked operations, which empty the buffer first. */
bool mutex;

/* Not in the code: the truth against which the threads' views are checked. */
bool is_held, last_written;

inline revoke()
{
    store(me, BIAS, NOBODY);
    FENCED(me);
#ifndef BROKEN_NO_MEMBARRIER
    /* membarrier(): each of the others passes a fence at some moment of the call. */
    FENCED((me + 1) % 3);
    FENCED((me + 2) % 3)
#endif
}

inline change_depth(change)
{
    depth = DEPTH_OF(me, me) + change;
#ifdef BROKEN_RELAXED_RELEASE
    store(me, DEPTH(me), depth);
#else
    store_release(me, DEPTH(me), depth);
#endif
    depth = 0
}

inline lock_try_biased()
{
    if
    :: LOAD(me, BIAS) == me && DEPTH_OF(me, me) == 0 ->
        store(me, DEPTH(me), 1);
#ifdef BROKEN_NO_SECOND_LOOK
        has_taken = true
#else
        if
        :: LOAD(me, BIAS) == me -> has_taken = true
        :: else -> store_release(me, DEPTH(me), 0)
        fi
#endif
    :: else
    fi
}

inline lock_acquire()
{
    lock_try_biased();
    if
    :: has_taken
    :: !has_taken && BIASED_DEPTH > 0 -> change_depth(1)
    :: !has_taken && BIASED_DEPTH == 0 && mutex_depth > 0 -> mutex_depth++
    :: else ->
        d_step { FENCED(me) && !mutex -> mutex = true; bias = memory[BIAS] };
        if :: bias != NOBODY -> revoke(); DEPTH_OF(me, bias) == 0 :: else fi;
        mutex_depth = 1
    fi;
    d_step { has_taken = false; bias = 0 }
}

/* A try that finds the mutex taken changes nothing, so it may as well come later. */
inline lock_try_acquire()
{
    d_step { FENCED(me) && !mutex -> mutex = true; bias = memory[BIAS] };
    if :: bias != NOBODY && DEPTH_OF(me, bias) == 0 -> revoke() :: else fi;
    if
    :: DEPTH_OF(me, bias) == 0 && LOAD(me, BIAS) == NOBODY -> mutex_depth = 1
    :: else ->
#ifndef BROKEN_BIAS_NOT_RESTORED
        store_release(me, BIAS, bias);
#endif
        d_step { FENCED(me) -> mutex = false }
    fi;
    bias = 0
}

/* lock_release_held(), and the lock_release() that it falls back on. */
inline lock_release()
{
    if
    :: IS_PROGRAMS && (LOAD(me, BIAS) == me || BIASED_DEPTH > 0) -> change_depth(-1)
    :: else ->
        assert(mutex_depth > 0);
        if
        :: mutex_depth == 1 && IS_PROGRAMS ->
            store_release(me, LATEST, me);
            store_release(me, BIAS, me)
        :: true
        fi;
        d_step { FENCED(me) -> mutex_depth--; mutex = mutex_depth > 0 }
    fi
}

inline work()
{
    d_step {
        assert(!is_held && LOAD(me, DATA) == last_written);
        is_held = true;
        last_written = !last_written
    };
    store(me, DATA, last_written);
    if :: IS_PROGRAMS -> lock_acquire(); lock_release() :: true fi;
    is_held = false;
    lock_release()
}

proctype thread(byte me)
{
    byte bias, depth, mutex_depth;
    bool has_taken;
    do
    :: break
    :: IS_PROGRAMS -> lock_acquire(); work()
    :: !IS_PROGRAMS -> lock_try_acquire(); if :: mutex_depth > 0 -> work() :: else fi
    od
}

init
{
    atomic {
        memory[BIAS] = NOBODY;
        memory[LATEST] = NOBODY;
        run thread(0);
        run thread(1);
        run thread(2)
    }
}
