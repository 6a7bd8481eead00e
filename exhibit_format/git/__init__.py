"""Git objects, packs, trees and paths, read and written without the git program."""
