"""The host's side of the image role."""

DOCUMENTATION = """
module: image_store
short_description: Build, pack or unpack guest images on a host
description: Called by the action cvm.lab.image_step, which moves the archives.
author: cvmlab
options:
  command:
    description: What to do.
    type: str
    required: true
    choices: [build, pack, unpack]
  store:
    description: The folder of images.
    type: path
    required: true
  recipe:
    description: For build, the recipe's hash, packages and programs.
    type: dict
  rebuild:
    description: For build, whether to build although the host has an image of the recipe.
    type: bool
    default: false
  mirror:
    description: For build, a Debian mirror in place of the host's.
    type: str
    default: ""
  id:
    description: For pack and unpack, the image.
    type: str
  archive:
    description: The inputs of build, the output of pack, or the input of unpack.
    type: path
"""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.images.build import Build
from ..module_utils.images.first_boot import FORM, FirstBoot
from ..module_utils.images.spec import BuildSpec, BuiltImage
from ..module_utils.images.store import Store
from ..module_utils.images.tools import ImageError
from ..module_utils.system.records import JsonObject, dump, load


def build(store: Store, recipe: BuildSpec, inputs: Path, mirror: str, rebuild: bool) -> BuiltImage:
    with store.workspace() as work:
        # Another run may have built it while this one waited for the workspace.
        if not rebuild and (images := store.find([recipe.hash])):
            return images[0]
        if any(item.form == FORM for item in recipe.supplied):
            first = FirstBoot(recipe, inputs, work, store.folder)
            return store.add(first.output, first.make())
        job = Build(recipe, inputs, work, store.folder)
        return store.add(job.output, job.make(mirror))


def perform(module: AnsibleModule) -> JsonObject:
    params = module.params
    store = Store(Path(params["store"]))
    match params["command"]:
        case "build":
            recipe = load(BuildSpec, params["recipe"])
            image = build(store, recipe, Path(params["archive"]), params["mirror"], params["rebuild"])
            return {"changed": True, "image": dump(image)}
        case "pack":
            return {"digest": store.pack(params["id"], Path(params["archive"]))}
        case _:
            return {"changed": True, "image": dump(store.unpack(params["id"], Path(params["archive"])))}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "command": {"type": "str", "required": True, "choices": ["build", "pack", "unpack"]},
            "store": {"type": "path", "required": True},
            "recipe": {"type": "dict"},
            "rebuild": {"type": "bool", "default": False},
            "mirror": {"type": "str", "default": ""},
            "id": {"type": "str"},
            "archive": {"type": "path"},
        },
        required_if=[
            ("command", "build", ["recipe", "archive"]),
            ("command", "pack", ["id", "archive"]),
            ("command", "unpack", ["id", "archive"]),
        ],
        supports_check_mode=True,
    )
    if module.check_mode:
        module.exit_json(changed=True)
    os.umask(0o022)  # QEMU's user reads the images, and the SSH user the archives
    try:
        module.exit_json(**perform(module))
    except (ImageError, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
