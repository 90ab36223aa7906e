"""`exactbayes schema`."""

import json
from argparse import Namespace

from exactbayes.render import result_schema
from exactbayes.spec.schema import spec_schema


def run(options: Namespace) -> int:
    print(json.dumps(result_schema() if options.result else spec_schema(), indent=2))
    return 0
