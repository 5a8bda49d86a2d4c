from polypc_mmdet3d.cli import main

main()
