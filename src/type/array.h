/* The constructors for parts of multidimensional arrays. A recipe must pass its check first. */
#ifndef TYPE_ARRAY_H
#define TYPE_ARRAY_H

#include "type/construct.h"
#include "type/shape.h"

enum error subarray_check(const struct recipe *recipe);
struct shape subarray_shape(const struct recipe *recipe);

enum error darray_check(const struct recipe *recipe);
struct shape darray_shape(const struct recipe *recipe);

#endif
