module stock
  implicit none
  type item
    integer :: count
    real :: price
    character(len=5) :: label
  end type
  integer :: shelves = 3
  real(8), allocatable :: weights(:)
contains
  subroutine weigh(grid, title, total)
    integer, intent(in) :: grid(:, :)
    character(len=*), intent(in) :: title
    integer, intent(out) :: total
    total = sum(grid) + len(title)
    total = total + shelves ! WEIGHED
  end subroutine
end module

program tour
  use stock
  implicit none
  integer :: grid(-1:1, 2), total, left, right
  integer, pointer :: column(:)
  integer, target :: cells(4)
  complex :: root
  logical :: ready
  character(len=:), allocatable :: note
  type(item) :: nail
  common /sides/ left, right
  grid = reshape([1, 2, 3, 4, 5, 6], [3, 2])
  cells = [10, 20, 30, 40]
  column => cells(1:4:2)
  root = (0.5, -2.0)
  ready = .true.
  note = "sold"
  nail = item(12, 0.25, "brass")
  left = 8
  right = 9
  allocate (weights(2:3))
  weights = [1.5d0, 2.5d0]
  call weigh(grid, "spring", total)
  print *, total, left + right ! PRINTED
end program
